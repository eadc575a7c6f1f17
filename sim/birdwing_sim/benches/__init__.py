"""What runs inside the simulator: the player, the bench and the scoreboard."""
