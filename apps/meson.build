subdir('console')
subdir('heddle')
subdir('demandspike')
