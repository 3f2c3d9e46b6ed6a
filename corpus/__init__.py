"""Acts, dialogues, their roles, and the readers of logs."""
