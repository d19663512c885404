-- A message handler that fails is called again with its own error, but not for ever.
local function picky(e) return e < 3 and error(e + 1) or "got " .. e end
print(xpcall(error, picky, 0)) --> false	got 3
print(xpcall(error, function() error("again") end)) --> false	error in error handling
-- There is room for a handler when calls through the library have nested too deeply.
local function substitute() string.gsub("a", "a", substitute) end
print(xpcall(substitute, function() return "handled" end)) --> false	handled
