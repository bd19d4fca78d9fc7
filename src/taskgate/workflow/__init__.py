"""What commands and hooks ask for: the gate, then the checks, then the policy."""
