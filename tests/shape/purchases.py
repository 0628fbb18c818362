"""Seven purchases by three customers, one of them with no customer."""

CSV = """customer_id,date,items,amount,unit price,age,shop,returned,lat,lon,note
007,2024-01-01,1,10.5,2,30,b,yes,51.5,-0.1,one
02,2024-03-01,2,20,4,40,a,no,48.8,2.3,two
007,2024-01-11,3,30,6,30,a,no,52.5,-1.9,three
,2024-06-01,4,40,8,50,a,no,40.4,-3.7,four
007,2024-01-21,5,,10,30,a,no,52.5,-1.9,five
03,2024-03-31,6,60,12,60,b,yes,41.9,12.5,six
03,2024-03-02,1,1,2,60,a,yes,41.9,12.5,seven
"""
