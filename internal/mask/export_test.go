package mask

// For the test on real commands, which reads them with a package that imports this one.
var CommandsIn, With = commandsIn, with
