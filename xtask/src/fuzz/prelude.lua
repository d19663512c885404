local tick, sum, hits, logged, log, shared = 0, 0, 0, 0, {}, {count = 0}
local function note(v) logged = logged + 1; log[logged] = v end
local function notes(...) local all = {...}; note(select("#", ...)); for k = 1, select("#", ...) do note(all[k]) end end
local function atom(v) if v ~= v then return "nan" elseif math.type(v) == "float" then return ("%.17gf"):format(v) elseif type(v) == "table" or type(v) == "function" then return type(v) end return tostring(v) end
local function show(v) if type(v) ~= "table" then return atom(v) end local s = "{"; for _, k in ipairs{"x", "y", "n", "v", 1, 2, 3, 4} do s = s .. atom(rawget(v, k)) .. "," end return s .. "}" end
local function flush() if tick % period < 20 then for k = 1, logged do print(tick, show(log[k])) end end logged = 0 end
local function pause(...) if coroutine.isyieldable() then return coroutine.yield(...) end end
local function pass(...) return ... end
local function either(c, a, b) if c then return a end return b end
local function countdown(k, a, ...) if k <= 0 then return a, ... end return countdown(k - 1, a + k, ...) end
local function descend(k, a) if k <= 0 then return a end local box = {a}; return descend(k - 1, a + 1) + box[1] end
local function upto(limit, k) if k < limit then return k + 1, k * 0.5 end end
local function counter(a) return function(step) a = a + step; return a end end
local function closer(v) return setmetatable({}, {__close = function(_, e) note(v); note(e) end}) end
local Base = {x = 1, y = 2.5, n = 3, v = "base"}; Base.__index = Base; Base.next = Base
function Base:get() return self.x end
function Base:add(a) self.y = self.y + a; return self end
local Middle = setmetatable({y = 7}, Base); Middle.__index = Middle
local Leaf = setmetatable({n = -1, get = function(self) return self.y end}, Middle); Leaf.__index = Leaf
local Computed = {__index = function(_, k) hits = hits + 1; return Middle[k] end}
local Counted = {__index = Leaf, __newindex = function(t, k, v) shared.count = shared.count + 1; rawset(t, k, v) end}
local Forward = {__index = Middle, __newindex = setmetatable({}, Base)}
for _, class in ipairs{Base, Middle, Leaf, Computed, Counted, Forward} do class.__add = function(a, b) return setmetatable({x = a.x + b.y}, class) end; class.__lt = function(a, b) return a.n < b.n end; class.__le = function(a, b) return a.x <= b.x end; class.__len = function(a) return a.n end; class.__call = function(a, b) return a.y, b end; class.__unm = function(a) return -a.x end; class.__concat = function(a) return a.v end end
local function new(x, y) return setmetatable({x = x, y = y}, Base) end
local origin, row, bag = new(0, 0.5), {1, 2, 3, 4}, {}; Base.next = origin
GI, GN, GV, GS, GO, GA = 1, 2, nil, "g", new(3, 4), {0.5, 1.5, 2.5, 3.5}
function GF(a, ...) return a + 1, ... end
function GG(a, b) return GF(a, b) end
local module = {f = function(a, b) return a * 2, b end, scale = 3}
