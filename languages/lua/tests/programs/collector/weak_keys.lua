-- An entry with a weak key lives as long as the key, and a table may turn weak later.
local meta = { __mode = "k" }
local notes, both, late = setmetatable({}, meta), setmetatable({}, { __mode = "kv" }), {}
local kept = {}
local function fill()
  for i = 1, 300 do
    local key = {}
    notes[key], both[key], late[key] = { i }, i % 20 == 0 and key or {}, i
    if i % 10 == 0 then kept[#kept + 1] = key end
  end
  notes[1], notes.name = {}, {}
end
local function count(t)
  local n = 0
  for _ in pairs(t) do n = n + 1 end
  return n
end
fill()
collectgarbage()
print(count(notes), count(both), count(late), notes[kept[3]][1]) --> 302	15	300	30
setmetatable(late, meta)
collectgarbage()
print(count(late), late[kept[30]]) --> 30	300
