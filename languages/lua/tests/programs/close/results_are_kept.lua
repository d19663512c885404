-- Results are computed before closing, and the __close in force at the exit is the one called.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function snapshot(...)
  local n = 1
  local _ <close> = setmetatable({}, { __close = function() n = 2; return "ignored" end })
  return n, ...
end
print(hot(snapshot)) --> 1
print(hot(snapshot, nil, "b", nil)) --> 1	nil	b	nil
print(hot(function()
  local called
  do
    local meta = { __close = function() called = "old" end }
    local _ <close> = setmetatable({}, meta)
    function meta.__close() called = "new" end
  end
  return called
end)) --> new
