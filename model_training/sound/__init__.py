"""Teaches the autoencoder what sound wood looks like."""
