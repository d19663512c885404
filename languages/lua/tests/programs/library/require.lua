-- require runs a preloaded module's loader once and caches its result in package.loaded.
local loads = 0
function package.preload.counter(name, origin)
  loads = loads + 1
  return { name = name, origin = origin, load = loads }
end
function package.preload.silent() end
function package.preload.broken() error("cannot start", 0) end
local sum = 0
for i = 1, 400 do
  if i == 300 then package.loaded.counter = nil end
  sum = sum + require("counter").load
end
print(sum, loads, package.loaded.counter.name, require("counter").origin)
--> 501	2	counter	:preload:
print(require("silent")) --> true	:preload:
print(require("silent")) --> true
print(package.loaded.broken, pcall(require, "broken")) --> nil	false	cannot start
print(require("string") == string, package.loaded._G == _G) --> true	true
package.path, package.cpath = "", ""
print((select(2, pcall(require, "absent")):match("^[^\n]*"))) --> module 'absent' not found:
