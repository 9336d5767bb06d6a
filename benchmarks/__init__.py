"""Commands that measure the project. docs/results.md has their figures."""
