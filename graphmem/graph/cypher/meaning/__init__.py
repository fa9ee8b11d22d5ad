"""From a tree of names to steps over typed variables: scopes, the natural graph, and functions."""
