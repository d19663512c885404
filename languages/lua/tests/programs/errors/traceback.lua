-- A traceback lists the line of every active frame, inlined or not.
local function leaf(x) return x + 1 end
local function middle(x) return leaf(x) * 2 end
local function top(x) return middle(x) - 1 end
local function run()
  for i = 1, 500 do top(i < 500 and i or nil) end
end
local function lines(traceback)
  local found = {}
  for line in traceback:gmatch("\n\ttraceback%.lua:(%d+):") do found[#found + 1] = line end
  return table.concat(found, " ")
end
local _, traceback = xpcall(run, debug.traceback)
print(traceback:match("^(.-)\n(.-)\n"))
--> traceback.lua:2: attempt to perform arithmetic on a nil value (local 'x')	stack traceback:
print(lines(traceback)) --> 2 3 4 6 13
local co = coroutine.create(run)
coroutine.resume(co)
print(lines(debug.traceback(co)), debug.traceback(run) == run) --> 2 3 4 6	true
