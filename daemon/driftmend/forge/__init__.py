"""Commit statuses on GitHub, GitLab and Gitea."""
