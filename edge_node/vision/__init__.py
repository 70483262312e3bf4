"""From a picture to a look: judge the view, locate the timber, run the network, read its maps."""
