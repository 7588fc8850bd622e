"""An alert's life, and who hears of it. Nothing here reads or writes anything."""
