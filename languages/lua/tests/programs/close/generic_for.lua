-- A generic for closes its fourth value once, whichever way the loop ends.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function range(name, limit)
  local function step(_, i)
    if limit == "broken" then error("step", 0) end
    if i < limit then return i + 1 end
  end
  return step, nil, 0, setmetatable({}, { __close = function(_, e) log(name .. ":" .. tostring(e)) end })
end
local function loops(how, limit)
  for _ in range("outer", 1) do
    for j in range("inner", limit) do
      log(j)
      if how == "break" then break end
      if how == "return" then return log("returning") end
      if how == "error" then error("body", 0) end
    end
  end
end
for _, how in ipairs { "finish", "break", "return", "error" } do print(trace(pcall, loops, how, 2)) end
--> 1 2 inner:nil outer:nil
--> 1 inner:nil outer:nil
--> 1 returning inner:nil outer:nil
--> 1 inner:body outer:body
print(trace(pcall, loops, "finish", "broken")) --> inner:step outer:step
