local tick, sum, hits, logged, kept, log, shared = 0, 0, 0, 0, 0, {}, {count = 0}
local function note(v) logged = logged + 1; log[logged] = v end
local function notes(...) local all = {...}; note(select("#", ...)); for k = 1, select("#", ...) do note(all[k]) end end
local function atom(v) if v ~= v then return "nan" elseif math.type(v) == "float" then return ("%.17gf"):format(v) elseif type(v) == "table" or type(v) == "function" then return type(v) end return tostring(v) end
local function show(v) if type(v) ~= "table" then return atom(v) end return ("{%s %s %s %s}"):format(atom(rawget(v, "x") or rawget(v, 1)), atom(rawget(v, "y") or rawget(v, 2)), atom(rawget(v, "n") or rawget(v, 3)), atom(rawget(v, "v") or rawget(v, 4))) end
local function trim() if (tick + 5) % period < 20 then kept = logged else logged = kept end end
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
function Base.__add(a, b) return setmetatable({x = a.x + b.y}, Base) end
function Base.__lt(a, b) return a.n < b.n end
function Base.__le(a, b) return a.x <= b.x end
function Base.__len(a) return a.n end
function Base.__call(a, b) return a.y, b end
function Base.__unm(a) return -a.x end
function Base.__concat(a) return a.v end
for _, class in ipairs{Middle, Leaf, Computed, Counted, Forward} do for _, event in ipairs{"__add", "__lt", "__le", "__len", "__call", "__unm", "__concat"} do class[event] = Base[event] end end
local function new(x, y) return setmetatable({x = x, y = y}, Base) end
local origin, row, bag = new(0, 0.5), {1, 2, 3, 4}, {}; Base.next = origin
GI, GN, GV, GS, GO, GA = 1, 2, nil, "g", new(3, 4), {0.5, 1.5, 2.5, 3.5}
function GF(a, ...) return a + 1, ... end
function GG(a, b) return GF(a, b) end
local module = {f = function(a, b) return a * 2, b end, scale = 3}
