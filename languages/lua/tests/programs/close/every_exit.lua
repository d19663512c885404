-- To-be-closed variables close in reverse order, however their scope is left.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function resource(name)
  return setmetatable({}, { __close = function(_, e) log(e and name .. ":" .. e or name) end })
end
local function result() log("call"); return "x", "y" end
local function leave(how)
  local a <close> = resource("a")
  for _ = 1, 2 do
    local b <close>, skipped <const> = resource("b"), false
    local c <close> = skipped
    local d <close> = resource("d")
    if how == "break" then break end
    if how == "goto" then goto out end
    if how == "return" then return result() end
    if how == "error" then error("oops", 0) end
  end
  log("after")
  ::out::
  log("end")
end
for _, how in ipairs { "fall", "break", "goto", "return", "error" } do
  print(trace(function() log(table.concat({ select(2, pcall(leave, how)) }, ",") .. ";") end))
end
--> d b d b after end a ;
--> d b after end a ;
--> d b end a ;
--> call d b a x,y;
--> d:oops b:oops a:oops oops;
