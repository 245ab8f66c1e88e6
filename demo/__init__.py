"""A cluster's whole life, run by real ansible-playbook commands against the sandbox."""
