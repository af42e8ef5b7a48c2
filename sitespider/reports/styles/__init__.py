"""Works out how a stored page's elements are styled, without a browser."""
