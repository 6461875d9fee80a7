// The neighbourhood collectives.
