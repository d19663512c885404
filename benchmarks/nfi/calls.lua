-- Times C calls, callbacks and native memory. It runs on Porcini and, through its FFI, on LuaJIT.

---@type fun(n: integer): integer, fun(list: any, count: integer, size: integer, order: function)
local abs, qsort
---@type fun(count: integer): any
local new_integers
---@type fun(a: any, b: any): integer
local compare
local comparisons, first = 0, jit and 0 or 1

if jit then
  local ffi = require "ffi"
  ffi.cdef "int abs(int); void qsort(void *, size_t, size_t, int (*)(int *, int *));"
  abs, qsort = ffi.C.abs, ffi.C.qsort
  new_integers = function(count) return ffi.new("int[?]", count) end
  compare = function(a, b) comparisons = comparisons + 1; return a[0] - b[0] end
else
  local nfi = require "nfi"
  local libc = nfi.eval "default { abs(int):int; qsort(POINTER, size_t, size_t, (int *, int *):int):void; }"
  abs, qsort = libc.abs, libc.qsort
  new_integers = function(count) return nfi.new("int", count) end
  compare = function(a, b) comparisons = comparisons + 1; return a[1] - b[1] end
end

---Prints the best of five runs.
---@param name string
---@param run fun(): integer Gives the number of operations that it has done.
local function measure(name, run)
  local best = math.huge
  for _ = 1, 5 do
    local start = os.clock()
    local count = run()
    best = math.min(best, (os.clock() - start) / count)
  end
  print(("%-16s %6.2f ns"):format(name, best * 1e9))
end

measure("abs", function()
  local count, sum = 5e7, 0
  for i = 1, count do sum = sum + abs(-i) end
  assert(sum == count * (count + 1) / 2)
  return count
end)

local SIZE = 100000
local list = new_integers(SIZE)

measure("load and store", function()
  for round = 1, 200 do
    for i = first, first + SIZE - 1 do list[i] = list[i] + round end
  end
  return 200 * SIZE
end)

measure("qsort callback", function()
  for i = 0, SIZE - 1 do list[first + i] = i * 7919 % SIZE end
  comparisons = 0
  qsort(list, SIZE, 4, compare)
  assert(list[first + 777] == 777)
  return comparisons
end)
