-- SQLite, with a callback for rows, a function that it keeps, and a finalizer for the connection.
local nfi = require "nfi"
local sqlite = nfi.eval [[struct sqlite3; load "libsqlite3.so.0" {
  sqlite3_open(STRING, sqlite3 **):int;
  sqlite3_close(sqlite3 *):int;
  sqlite3_exec(sqlite3 *, STRING, (OBJECT, int, STRING *, STRING *):int, NULLABLE, POINTER):int;
  sqlite3_errmsg(sqlite3 *):STRING;
  sqlite3_create_function(sqlite3 *, STRING, int, int, POINTER, POINTER, POINTER, POINTER):int;
  sqlite3_value_int(POINTER):int;
  sqlite3_result_int(POINTER, int):void;
}]]

local place = nfi.new "sqlite3 *"
assert(sqlite.sqlite3_open(":memory:", place) == 0)
local db = nfi.gc(place[1], function(db) print("closed", sqlite.sqlite3_close(db)) end)

local function add_row(rows, count, values, names)
  local row = {}
  for i = 1, count do row[i] = names[i] .. "=" .. tostring(values[i]) end
  rows[#rows + 1] = table.concat(row, ",")
  return 0
end
local function query(sql)
  local rows = {}
  if sqlite.sqlite3_exec(db, sql, add_row, rows, nil) ~= 0 then return sqlite.sqlite3_errmsg(db) end
  return table.concat(rows, " ")
end

query "create table caps (name, size); insert into caps values ('cep', 20), ('bay', null)"
print(query "select * from caps order by name") --> name=bay,size=nil name=cep,size=20
print(query "select * from stems") --> no such table: stems

local twice = nfi.eval("(POINTER, int, POINTER *):void"):createClosure(function(context, _, values)
  sqlite.sqlite3_result_int(context, 2 * sqlite.sqlite3_value_int(values[1]))
end)
local UTF8 = 1
assert(sqlite.sqlite3_create_function(db, "twice", 1, UTF8, nil, twice, nil, nil) == 0)
collectgarbage()
print(query "select twice(size) as n from caps") --> n=40 n=0

db = nil
collectgarbage() --> closed	0
