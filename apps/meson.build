subdir('heddle')
subdir('demandspike')
