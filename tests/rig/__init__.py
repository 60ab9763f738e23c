"""What benchmarks and tests set up: deployments, collectors, PostgreSQL, peers and simulated data."""
