package instrument

// Prune lets a test run the pruning on code that the optimiser has not yet cleared.
var Prune = prune
