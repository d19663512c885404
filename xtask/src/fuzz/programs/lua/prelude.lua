local span, period, last = SPAN, PERIOD, LAST
local tick, sum, hits, logged, kept, shared = 0, 0, 0, 0, 0, {count = 0}
local log = {false, ("\0"):rep(2000):byte(1, -1)}
local function note(v) logged = logged + 1; log[logged] = v end
local function notes(...) local a, b, c = ...; local k = logged; log[k + 1], log[k + 2], log[k + 3], log[k + 4] = select("#", ...), a, b, c; logged = k + 4 end
local function show(v) if type(v) == "table" then print(v, rawget(v, "x"), rawget(v, "y"), rawget(v, "n"), rawget(v, "v"), rawget(v, "next"), rawget(v, 1), rawget(v, 2), rawget(v, 3), rawget(v, 4)) else print(v) end end
local function trim() if SPAN < 200 then return elseif (tick + 40) % span < 200 then kept = logged else logged = kept end end
[pause] local function pause(...) if coroutine.isyieldable() then return coroutine.yield(...) end end
[above] local function above(a, b) return a > b end; above(1, 2); above(2, 1)
[floats] local floats = {0/0, 1.5, -0.0, math.huge, 0.5, 0/0, -2^63}
[integers] local integers = {-1, math.maxinteger, 0, math.mininteger, -7}
local function pass(...) return ... end
local function either(c, a, b) if c then return a end return b end; either(true); either(false)
[countdown] local function countdown(k, a, ...) if k <= 0 then return a, ... end return countdown(k - 1, a + k, ...) end
[descend] local function descend(k, a) if k <= 0 then return a end local box = {a}; return descend(k - 1, a + 1) + box[1] end
[upto] local function upto(limit, k) if k < limit then return k + 1, k * 0.5 end end
[counter] local function counter(a) return function(step) a = a + step; return a end end
[closer] local function closer(v) return setmetatable({}, {__close = function(_, e) note(v); note(e) end}) end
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
local function equip(c) c.__add, c.__lt, c.__le, c.__len, c.__call, c.__unm, c.__concat = Base.__add, Base.__lt, Base.__le, Base.__len, Base.__call, Base.__unm, Base.__concat; return equip end
equip(Middle)(Leaf)(Computed)(Counted)(Forward)
local function new(x, y) return setmetatable({x = x, y = y}, Base) end
local origin, row, bag = new(0, 0.5), {1, 2, 3, 4}, {}; Base.next = origin
GI, GN, GV, GS, GO, GA = 1, 2, nil, "g", new(3, 4), {0.5, 1.5, 2.5, 3.5}
function GF(a, ...) return a + 1, ... end
function GG(a, b) return GF(a, b) end
local module = {f = function(a, b) return a * 2, b end, scale = 3}
[apart] local hidden = {}; local function apart(f, ...) hidden[1], hidden[2] = f, f; return (hidden[tick % 2 + 1](...)) end; apart(pass); apart(trim)
local text, map, line = "", {}, {first = 1, last = 0}
[push] local function push(q, v) local k = q.last + 1; q.last = k; q[k] = v end
[pop] local function pop(q) local k = q.first; if k > q.last then return nil end local v = q[k]; q[k] = nil; q.first = k + 1; return v end
[weigh] local function weigh(v) if type(v) == "string" then return #v + (v:byte(-1) or 0) end return type(v) == "number" and math.tointeger(v * 4) or 1 end
[census] local function census(t) local count, total = 0, 0; for k, v in pairs(t) do count, total = count + 1, total + weigh(k) * (weigh(v) + 3) end return count, total end
[values] local values = setmetatable({}, {__mode = "v"})
[keys] local keys = setmetatable({}, {__mode = "k"})
[Mortal] local finalized = 0; local Mortal = {__gc = function(self) finalized = finalized + self[1] end}
local shelf = {new(1, 1), new(2, 2), new(3, 3), new(4, 4)}
[churn] local function churn(k) bag.litter = {k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, k, true, k, k, k, k, k, k, k}; bag.litter = nil end
[worker] local worker = coroutine.wrap(function(v) local seen = {0}; while true do seen = {seen[1] + 1, v}; v = coroutine.yield(seen[1], seen[2]) end end)
[wide] local wide = {{0}, ("\1"):rep(599):byte(1, -1)}
[peek] local function peek(v) if type(v) == "function" then v = v() end; return type(v) == "table" and rawget(v, 1) or type(v) end
[scaled] local scaled; do local factor = 3; function scaled(a) return a * factor end end
[plain] local plain = {{1, 2, 3, 4, 5, 6}, {6, 5, 4, 3, 2, 1}}
