"""Plays published benchmarks into graphmem, its ablations, baselines and peers."""
