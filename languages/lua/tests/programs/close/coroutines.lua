-- A coroutine's pending variables close on coroutine.close, or when wrap meets an error.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function body(fails, close_fails)
  local a <close> = setmetatable({}, { __close = function(_, e) log("a:" .. tostring(e)) end })
  pcall(function()
    local b <close> = setmetatable({}, { __close = function()
      log("b")
      if close_fails then error("closing", 0) end
    end })
    if not fails then coroutine.yield() end
  end)
  error("body", 0)
end
local function run(...)
  local co = coroutine.create(body)
  log(coroutine.resume(co, ...))
  local ok, e = coroutine.close(co)
  log(ok); log(e); log(coroutine.status(co)); log(coroutine.close(co))
end
print(trace(run, false, false)) --> true b a:nil true nil dead true
print(trace(run, false, true)) --> true b a:closing false closing dead true
print(trace(run, true, false)) --> b false a:body false body dead true
print(trace(function() log(pcall(coroutine.wrap(body), true)) end)) --> b a:body false
print(coroutine.close(coroutine.create(body)), pcall(coroutine.close, coroutine.running()))
--> true	false	cannot close a running coroutine
