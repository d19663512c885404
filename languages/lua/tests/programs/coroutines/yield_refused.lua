-- A yield cannot cross table.sort or gsub, but a coroutine started inside them may yield.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function inside(f) return coroutine.wrap(function()
  local ok, message = pcall(f)
  coroutine.yield(ok, message, coroutine.isyieldable())
end)() end
print(hot(inside, function() table.sort({ 3, 1, 2 }, coroutine.yield) end))
--> false	attempt to yield across a C-call boundary	true
print(hot(inside, function() return ("a"):gsub("a", coroutine.yield) end))
--> false	attempt to yield across a C-call boundary	true
print(hot(inside, function()
  local t = { 1, 2 }
  table.sort(t, function(a, b)
    assert(not coroutine.isyieldable())
    return coroutine.wrap(coroutine.yield)(a > b)
  end)
  return table.concat(t)
end)) --> true	21	true
