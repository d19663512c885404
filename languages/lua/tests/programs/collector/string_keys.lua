-- A long string key goes once its value has gone, and stays while that is there.
local SIZE = 200
local function kilobytes() collectgarbage(); return collectgarbage("count") end
local function key(letter) return letter:rep(SIZE * 1024) end
local function fill(t, value) t[key("a")], t[key("b")] = value, 1 end
local function clear(t) t[key("a")] = nil end
local function keys_since(start) return math.floor((kilobytes() - start) / SIZE + 0.5) end
for _, mode in ipairs({ "", "k", "v", "kv" }) do
  local start, t = kilobytes(), setmetatable({}, { __mode = mode })
  fill(t, fill)
  local full = keys_since(start)
  clear(t)
  print(full, keys_since(start), t[key("b")])
end
--> 2	1	1
--> 2	1	1
--> 2	1	1
--> 2	1	1
local start, t = kilobytes(), setmetatable({}, { __mode = "kv" })
fill(t, {})
print(keys_since(start), t[key("a")], t[key("b")]) --> 1	nil	1
