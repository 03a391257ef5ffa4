"""Learning a few effects from new rows, while each network's own weights stay as they are."""
