% A model-written sketch of Australia, in the format of GeoQuery's database. Figures are rough.
country('australia').
state('new south wales','nsw','sydney',8100000,801000,1,'sydney','newcastle','wollongong','albury').
state('victoria','vic','melbourne',6500000,227000,2,'melbourne','geelong','ballarat','bendigo').
state('queensland','qld','brisbane',5200000,1730000,3,'brisbane','gold coast','townsville','cairns').
state('south australia','sa','adelaide',1800000,984000,4,'adelaide','mount gambier','whyalla','gawler').
state('western australia','wa','perth',2700000,2527000,5,'perth','bunbury','geraldton','albany').
state('tasmania','tas','hobart',560000,68000,6,'hobart','launceston','devonport','burnie').
state('northern territory','nt','darwin',230000,1348000,7,'darwin','alice springs','katherine','nhulunbuy').
city('new south wales','nsw','sydney',5200000).
city('new south wales','nsw','newcastle',500000).
city('new south wales','nsw','wollongong',300000).
city('victoria','vic','melbourne',4900000).
city('victoria','vic','geelong',290000).
city('victoria','vic','ballarat',110000).
city('queensland','qld','brisbane',2500000).
city('queensland','qld','gold coast',700000).
city('queensland','qld','cairns',160000).
city('south australia','sa','adelaide',1400000).
city('south australia','sa','whyalla',21000).
city('western australia','wa','perth',2100000).
city('western australia','wa','bunbury',76000).
city('tasmania','tas','hobart',250000).
city('tasmania','tas','launceston',90000).
city('northern territory','nt','darwin',140000).
city('northern territory','nt','alice springs',26000).
river('murray',2500,['new south wales','victoria','south australia']).
river('darling',1550,['new south wales']).
river('cooper',1300,['queensland','south australia']).
river('flinders',1000,['queensland']).
river('gascoyne',860,['western australia']).
river('goulburn',650,['victoria']).
river('roper',400,['northern territory']).
river('derwent',240,['tasmania']).
border('new south wales','nsw',['queensland','south australia','victoria']).
border('victoria','vic',['new south wales','south australia']).
border('queensland','qld',['northern territory','south australia','new south wales']).
border('south australia','sa',['western australia','northern territory','queensland','new south wales','victoria']).
border('western australia','wa',['northern territory','south australia']).
border('tasmania','tas',[]).
border('northern territory','nt',['western australia','south australia','queensland']).
highlow('new south wales','nsw','mount kosciuszko',2228,'tasman sea',0).
highlow('victoria','vic','mount bogong',1986,'bass strait',0).
highlow('queensland','qld','mount bartle frere',1622,'coral sea',0).
highlow('south australia','sa','mount woodroffe',1435,'lake eyre',-15).
highlow('western australia','wa','mount meharry',1249,'indian ocean',0).
highlow('tasmania','tas','mount ossa',1617,'bass strait',0).
highlow('northern territory','nt','mount zeil',1531,'timor sea',0).
