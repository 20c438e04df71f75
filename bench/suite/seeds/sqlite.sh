echo "create table t(a primary key, b text); insert into t values(1, 'x'), (2.5, null); select a + 1, upper(b) from t order by 2;" >table.sql
echo "create table p(n, v); create index i on p(v); insert into p values('a', 3); update p set v = v * 2 where n like 'a%'; select n, sum(v) from p group by n;" >index.sql
echo "with recursive c(x) as (select 1 union all select x + 1 from c limit 5) select printf('%5d', x), date('2020-01-01', x || ' days'), rank() over (order by x) from c;" >query.sql
