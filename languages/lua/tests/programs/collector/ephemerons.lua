-- A value keeps nothing alive, not even its own key, unless its weak key is reachable.
local links = { setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "k" }) }
local function chain(n)
  local head = {}
  for i = 1, n do
    local key = {}
    links[i % 2 + 1][key] = { owner = key, next = head }
    head = key
  end
  return head
end
local function count()
  local n = 0
  for _, t in ipairs(links) do for _ in pairs(t) do n = n + 1 end end
  return n
end
local roots = {}
local function build() roots.a, roots.b = chain(150), chain(40) end
build()
collectgarbage()
print(count()) --> 190
roots.a = nil
collectgarbage()
print(count()) --> 40
roots.b = nil
collectgarbage()
print(count()) --> 0
