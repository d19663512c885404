-- A finalizer sees its object whole and may revive it; weak values are cleared first, weak keys after.
local values, keys = setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" })
local revived, runs, seen = nil, 0, nil
local meta = {}
function meta.__gc(o)
  runs = runs + 1
  seen = tostring(values[1]) .. " " .. keys[o] .. " " .. o.child.name
  revived = o
end
local function create()
  local o = setmetatable({ child = { name = "child" } }, meta)
  values[1], keys[o] = o, "noted"
end
local function mark_again() setmetatable(revived, meta) end
local function drop_and_collect()
  revived = nil
  collectgarbage()
  return runs, revived ~= nil, next(keys) ~= nil
end
create()
collectgarbage()
print(runs, seen) --> 1	nil noted child
mark_again()
print(drop_and_collect()) --> 2	true	true
print(drop_and_collect()) --> 2	false	false
