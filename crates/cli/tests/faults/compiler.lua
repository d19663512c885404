-- Runs hot code while the compiler meets the fault that the argument names.
local system = require "system"

-- New code at each call, as its text differs. It gets hot, meets a new type and loses a constant.
local jobs = 0
local function job()
  jobs = jobs + 1
  local run = load([[
    local rules = setmetatable({}, {__index = {step = 1}})
    local function move(point, by) return {x = point.x + by * rules.step, y = point.y + 1} end
    local point, by = {x = 0, y = 0}, 2
    for round = 1, 30000 do
      if round == 10001 then by = 0.5 elseif round == 20001 then getmetatable(rules).__index.step = 4 end
      point = move(point, by)
    end
    return point.x, point.y -- ]] .. jobs)
  local x, y = run()
  assert(x == 45000 and y == 30000)
end

local function repeat_until(action, is_done)
  for _ = 1, 4000 do
    action()
    if is_done() then return end
    system.usleep(5000)
  end
  error("it never happened")
end

-- The background thread's first unit is only to warm it up.
local function compile_more(action)
  local before = system.count_units()
  repeat_until(action, function() return system.count_units() > before + 1 end)
end

local function stall(action)
  system.stall_compiler(true)
  repeat_until(action, function() return system.count_stalled() > 0 end)
end

local faults = {}

function faults.code_space()
  for units = 0, 2 do
    local before = system.count_refusals()
    system.limit_code(units)
    repeat_until(job, function() return system.count_refusals() > before end)
  end
  system.limit_code(-1)
  compile_more(job)
end

function faults.no_thread()
  system.refuse_threads()
  compile_more(job)
  assert(system.count_refusals() == 1)
end

function faults.panic()
  compile_more(job)
  compile_more(job)
end

-- The program ends with the thread still held up.
function faults.stall()
  stall(job)
  job()
end

function faults.invalidation()
  FACTOR = 2
  local function scale(n) return (n * FACTOR + n * FACTOR + n * FACTOR) // 3 end
  local function scales_by(factor)
    return function()
      for n = 1, 1000 do assert(scale(n) == n * factor) end
    end
  end
  local function idle(n) return n * n + n * n + n * n end
  compile_more(function() for n = 1, 1000 do idle(n) end end)
  stall(scales_by(2))
  for _ = 1, 5 do scales_by(2)() end
  FACTOR = 3
  scales_by(3)()
  system.stall_compiler(false)
  compile_more(scales_by(3))
  scales_by(3)()
end

-- The child has none of the parent's threads, and its copies of their jobs never end.
function faults.fork()
  stall(job)
  local child, status = system.fork(), {-1}
  system.stall_compiler(false)
  compile_more(job)
  if child == 0 then os.exit(true) end
  assert(system.wait(status) == child and status[1] == 0)
end

faults[...]()
