-- Status, running and isyieldable follow a coroutine through nesting, ending and failing.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local main, is_main = coroutine.running()
local function run(ending)
  local outer, inner
  local function look() log(coroutine.status(outer) .. "/" .. coroutine.status(inner)) end
  inner = coroutine.create(function()
    look()
    assert(coroutine.running() == inner and not select(2, coroutine.running()))
    assert(coroutine.isyieldable() and coroutine.status(main) == "normal")
    coroutine.yield()
    ending()
  end)
  outer = coroutine.create(function() look(); coroutine.resume(inner); look() end)
  look()
  coroutine.resume(outer)
  log(coroutine.resume(inner))
  look()
end
print(trace(run, os.clock))
--> suspended/suspended running/suspended normal/running running/suspended true dead/dead
print(trace(run, error))
--> suspended/suspended running/suspended normal/running running/suspended false dead/dead
print(is_main, coroutine.isyieldable(), pcall(coroutine.yield))
--> true	false	false	attempt to yield from outside a coroutine
print(coroutine.wrap(function() return coroutine.resume(coroutine.running()) end)())
--> false	cannot resume non-suspended coroutine
print(coroutine.wrap(function() return coroutine.resume(main) end)())
--> false	cannot resume non-suspended coroutine
