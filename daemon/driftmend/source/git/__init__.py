"""Git repositories: logins, fetching, the cache and signatures."""
