// Generalized requests, and the conversions of statuses.
