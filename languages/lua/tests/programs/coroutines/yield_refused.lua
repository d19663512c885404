-- A yield cannot cross table.concat or gsub, but a coroutine started inside them may yield.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function inside(f) return coroutine.wrap(function()
  local ok, message = pcall(f)
  coroutine.yield(ok, message, coroutine.isyieldable())
end)() end
local proxy = setmetatable({}, { __index = coroutine.yield })
print(hot(inside, function() table.concat(proxy, "", 1, 2) end))
--> false	attempt to yield across a C-call boundary	true
print(hot(inside, function() return ("a"):gsub("a", coroutine.yield) end))
--> false	attempt to yield across a C-call boundary	true
print(hot(inside, function()
  return (("12"):gsub("%d", function(digit)
    assert(not coroutine.isyieldable())
    return coroutine.wrap(coroutine.yield)(3 - digit)
  end))
end)) --> true	21	true
