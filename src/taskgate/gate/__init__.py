"""The gate: change, scope, results, verdict, decision. Every caller goes through `pipeline.run_review`."""
