package reader

var WithPayloadsApart = withPayloadsApart
