-- A weak value is removed once unreachable, but strings and numbers never are.
local cache, kept = setmetatable({}, { __mode = "v" }), {}
local function fill()
  for i = 1, 300 do
    local value = i % 2 == 0 and { i } or function() return i end
    cache[i], cache["k" .. i] = value, value
    if i % 100 == 0 then kept[i] = value end
  end
  cache.text, cache.number, cache.thread = ("x"):rep(100), 1.5, coroutine.create(fill)
end
local function count()
  local n = 0
  for _ in pairs(cache) do n = n + 1 end
  return n
end
fill()
collectgarbage()
print(count(), cache[100][1], cache.k200 == kept[200], cache[1], cache.thread, #cache.text)
--> 8	100	true	nil	nil	100
kept = nil
collectgarbage()
print(count(), cache[100], cache.number) --> 2	nil	1.5
