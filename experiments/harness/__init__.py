"""The data sets, model fitting and table formats that the experiment scripts share."""
