"""The percentage of sound pictures that may get an unknown finding, which is chosen when the autoencoder is fitted."""

LEAST, USUAL, MOST = 0.1, 2.0, 50.0
