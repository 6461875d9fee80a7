// Graph topologies.
