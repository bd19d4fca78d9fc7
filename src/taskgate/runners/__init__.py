"""Test runners, behind the Runner protocol of `model`. `registry` lists them."""
