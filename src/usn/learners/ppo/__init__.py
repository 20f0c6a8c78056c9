"""Proximal Policy Optimization for a stack, which trains experts and the adversarial generator."""
