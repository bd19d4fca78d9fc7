"""The base's tests are the contract: the old version of an edited test runs on the new code."""
