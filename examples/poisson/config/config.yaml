title: Wave damage to cargo ships
data:
  path: data/ships.csv
  derive:
    built: factor(year, labels = c("1960–64", "1965–69", "1970–74", "1975–79"))
    operated: factor(period, labels = c("1960–74", "1975–79"))
  filter: service > 0
  labels:
    incidents: Damage incidents
    service: Months of service
    type: Ship type
    built: Built
    operated: In operation
outcome:
  column: incidents
  family: poisson
models:
  constant: incidents ~ offset(log(service))
  type: incidents ~ type + offset(log(service))
  full: incidents ~ type + built + operated + offset(log(service))
  saturated: {method: saturated}
