-- An error in __close replaces the pending one, and the remaining variables still close.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function resource(name, raises)
  return setmetatable({}, { __close = function(_, e)
    log(name .. ":" .. tostring(e))
    if raises then error(name, 0) end
  end })
end
local function body(fails, last)
  local a <close> = resource("a")
  local b <close> = resource("b", true)
  local c <close> = last
  if fails then error("body", 0) end
  return "lost"
end
local function run(...) log(select(2, pcall(body, ...))) end
print(trace(run, false, nil)) --> b:nil a:b b
print(trace(run, false, resource("c", true))) --> c:nil b:c a:b b
print(trace(run, true, resource("c", true))) --> c:body b:c a:b b
print(trace(run, false, 42))
--> b:errors_while_closing.lua:20: variable 'c' got a non-closable value a:b b
